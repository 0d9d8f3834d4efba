"""Commands that go to the workers on `control`: a plan is made, confirmed, and then sent."""
