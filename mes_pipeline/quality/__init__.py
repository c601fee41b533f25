"""Answers for quality and process engineers. The CLI, the API and the pages call the same functions.

    history      which inspections belong to a board, through its panel and the unit it is built into
    trace        one barcode's history with every row; search offers barcodes
    containment  the boards that match a lot, a window or a measurement (ranges); exports zips their files
    yields       first-pass, last-pass and rolled yield; the defect Pareto
    capability   pads and test steps ranked by Cpk and Ppk; charts draws one of them
    gaps         why an answer may be incomplete
    summaries/   what yield and capability read, kept current from each swap's changes

Every answer takes `allowed`, the sources that its caller may see; None is all of them.
"""
