"""Draws a session with NiceGUI. Whatever a user wrote is shown as text, never as markup."""
