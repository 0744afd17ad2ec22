sprof-performance(7)

# NAME

sprof-performance - what sprof costs
