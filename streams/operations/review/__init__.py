"""Review by people: accepting suspect answers, and the decisions that they type into a sheet."""
