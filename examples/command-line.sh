#!/usr/bin/env bash
# Holds back a fifth of the table, tunes on the rest, and checks the model on the rows held back.
# It needs `margrave` on the PATH, and writes its files to the current folder.
set -euo pipefail
table="$(dirname "$0")/breast-cancer.csv"

margrave folds "$table" --label diagnosis --uncertainty radius_se > parts.csv
margrave tune parts.csv --where 'fold!=0' --ignore fold --label diagnosis --uncertainty radius_se \
    -o cancer.model --report cancer.html
margrave predict cancer.model parts.csv --where fold=0 --id diagnosis --decision-values > predictions.csv
