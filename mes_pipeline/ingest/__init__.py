"""From the landing bucket to published rows.

    inbox     what is waiting, and for which day
    archive   copy to the raw bucket, register, and only then remove from landing
    read      raw bytes to checked rows; one file's fault stays with that file
    stage     load batches where no view shows them
    swap      one transaction puts the staged rows in, the old ones out, and records each outcome
    settle    what a second file means: duplicate, replacement or further attempt
    preview   what reading again would change

Beside the runs, for the API, the pages and the commands:

    accept    take in an upload: store it, then read it at once
    status    what became of a file
    contents  a file's own bytes and lines
    correct   correct, retry and cancel

Every step may be repeated, or die at any point, without changing the result.
"""
