"""`turngate record`: turns conversations into cases that outlast a change of wording."""
