"""Practice: exercises that check themselves, quizzes and grading."""
