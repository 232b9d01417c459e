"""What an editor needs: formatting, completion, hover and navigation."""
