"""What cyclic records say of the rate and the age. Lengths are in metres, and times in Myr."""
