"""The single-task learners."""
