"""What a method believes of the outputs, in the form that assessment and planning know."""
