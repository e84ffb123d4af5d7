"""How old formats were graded and worded. Nothing else tests a version number."""
