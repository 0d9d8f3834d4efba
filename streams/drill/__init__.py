"""The failure drill: the real product under load and faults, judged by checkers that share no code with it."""
