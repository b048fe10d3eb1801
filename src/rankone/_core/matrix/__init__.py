"""The ground floor: products with the data, factorisations and threads."""
