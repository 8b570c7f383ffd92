"""The audit of every rule that agents load.

`study` does the slow work, with the logs and the model, and keeps a record of each rule.
`verdicts` judges from those records, the files and the database, so a report can call it freely.
"""
