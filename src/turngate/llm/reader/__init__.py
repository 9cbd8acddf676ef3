"""The reader: a small entailment model that confirms what the rules cannot, with no judge."""
