"""The labelling page: requests in, calls to a service, JSON out."""
