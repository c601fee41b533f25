"""Keep a plant's data sound for years.

verify     reconcile the buckets and the ledger
stored     whether the stored rows are still the ones that were published
rebuild    restore the database from the raw bucket
retention  drop old detail rows
troubles   what is wrong at this moment
alerts     tell people when a trouble begins and when it ends
"""
