"""The item master, kept in a workbook.

xlsx, read   bytes to rows of values, each row with its own errors
cells        what one cell means
matching     which item each row is, and whether its barcode, code and programs are free
plan         what would change; the dry run and the import make it with the same call
apply        write a plan: items, the opening document and stock movements
run          take waiting workbooks in order of arrival; a plan and its outcome commit together
imports      dry run, submit and report, for the command, the API and the page
export       the template, the export and the rows that failed
"""
