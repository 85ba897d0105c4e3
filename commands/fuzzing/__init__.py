"""`lanewise fuzz`: runs random programs on a device, and works each failure into a finding."""
