"""Printed exams with their mark schemes, and the chapters' quizzes for an LMS."""
