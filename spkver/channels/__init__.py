"""The channel simulator: what rooms, noises, microphones, lines and codecs do to speech."""
