"""From the landing bucket to published rows.

    inbox     what is waiting, and for which day
    archive   copy to the raw bucket, register, and only then remove from landing
    read      raw bytes to checked rows; one file's fault stays with that file
    stage     load batches where no view shows them
    swap      one transaction puts the staged rows in, the old ones out, and records each outcome
    settle    what a second file means: duplicate, replacement or further attempt
    preview   what reading again would change

Every step may be repeated, or die at any point, without changing the result.
"""
