"""Whether it helps to know more of the rows than their labels."""
