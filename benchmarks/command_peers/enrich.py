"""`pincom enrich`, with GSEApy: enrich.py PREDICTIONS TRAINING_TABLE GMT."""

import sys

import gseapy
import pandas as pd

predictions, table, gmt = sys.argv[1:]
calls = pd.read_csv(predictions, usecols=["id", "predicted_class", "accepted"]).dropna()
training = pd.read_csv(table, usecols=["id", "label"]).dropna()
calls = calls[~calls["id"].isin(training["id"])]
background = set(calls["id"])
sets = {name: background.intersection(genes) for name, genes in gseapy.read_gmt(gmt).items()}
sets = {name: list(genes) for name, genes in sets.items() if 5 <= len(genes) <= 2_000}
listed = set().union(*sets.values())
settings = {"background": list(background), "outdir": None, "no_plot": True}
found = {
    name: gseapy.enrich(list(own["id"]), sets, **settings).res2d
    for name, own in calls[calls["accepted"]].groupby("predicted_class")
    if not listed.isdisjoint(own["id"])
}
pd.concat(found, names=["predicted_class", "row"]).to_csv(sys.stdout)
