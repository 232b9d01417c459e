"""`expert.Bridge`, for games that know nothing of `Game`."""
