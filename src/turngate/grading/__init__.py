"""The part of grading that is not pure: it asks judges, the reader and code graders."""
