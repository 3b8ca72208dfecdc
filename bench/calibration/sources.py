"""The labelled data that concord was designed on, as whole problems."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from bench.calibration.problems import Problem
from bench.data.loading import load

CLIP = {"views": ["clipvitB16", "clipvitB32"], "split": "train"}
FAMILIES = {
    "digits": ["hw", "my_uci"],
    "mnist": ["mnist_usps"],
    "leaves": ["100leaves"],
    "msrc": ["msrc_v1", "msrc_six_views"],
    "orl": ["orl"],
    "scenes": ["scene-15"],
    "land use": ["landuse21"],
    "coil": ["multi_coil20"],
    "pets": ["pets"],
    "textures": ["dtd"],
    "flowers": ["flowers"],
    "news": ["bbcsport", "bbc4view", "3-sources"],
    "newsgroups": ["ngs"],
    "web pages": ["webkb", "mat/WebKB-1051.mat"],
    "cora": ["cora_formated"],
    "acm": ["mat/ACM.mat"],
    "prokaryotes": ["prokaryotic"],
    "tumours": ["tcga_breast"],
    "blood cells": ["applied/cbmc.h5ad"],
    "cell lines": ["applied/snare"],
    "penguins": ["applied/penguins.csv"],
}


def sources(folder: Path) -> Iterator[tuple[str, Problem]]:
    """Each file in `varied/` is a family of its own. Reading the blood cells needs the omics extra."""
    varied = {path.stem: [f"varied/{path.name}"] for path in sorted(folder.glob("varied/*.npz"))}
    for family, names in (FAMILIES | varied).items():
        for name in names:
            source, options = _located(name, folder)
            data = load(source, data_dir=folder, **options)
            rows = np.flatnonzero(data.train.complete)
            views = [replace(view, scalings=()).matrix(rows) for view in data.train.views]
            scalings = [facts.scaling for facts in data.view_facts]
            views = [
                sparse.csr_array(view) if rule == "unit_rows" else view for view, rule in zip(views, scalings)
            ]
            assert data.train.labels is not None
            yield Path(name).stem, Problem(family, views, scalings, data.train.labels[rows])


def _located(name: str, folder: Path) -> tuple[object, dict[str, Any]]:
    path = folder / name
    match path.stem:
        case "pets" | "dtd" | "flowers":
            return name, CLIP
        case "cbmc":
            return path, {"labels": "cell_type"}
        case "snare":
            return path, {"labels": "CellType"}
        case "penguins":
            birds = pd.read_csv(path).dropna()
            views = [birds.filter(like="bill"), birds[["flipper_length_mm", "body_mass_g"]]]
            return views, {"labels": birds["species"]}
    return path if "/" in name else name, {}
