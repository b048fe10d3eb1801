"""How a job sorts its options, opens its table, and knows its own earlier output."""
