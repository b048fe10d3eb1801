"""A folder of Parquet files as one table, whose rows stay on the workers that read them."""
