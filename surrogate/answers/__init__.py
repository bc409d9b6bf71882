"""The numbers of a result, by the user's names and in their units. Each is found when it is first asked for."""
