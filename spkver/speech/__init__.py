"""What a recording holds besides one voice: hum, a band limit, other sounds, a second talker."""
