//! How far each row can be trusted.

/// One or more columns that say how trustworthy each row is. NaN marks a missing value.
#[derive(Clone, Debug, PartialEq)]
pub struct Quality {
    pub(crate) columns: Vec<QualityColumn>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct QualityColumn {
    pub values: Vec<f64>,
    pub is_uncertainty: bool,
    /// Whether its values were all negative, and have lost their sign.
    was_negative: bool,
}

impl Quality {
    /// A column in which higher is more trustworthy, such as a label's confidence.
    pub fn new(values: impl Into<Vec<f64>>) -> Self {
        Self {
            columns: vec![QualityColumn {
                values: values.into(),
                is_uncertainty: false,
                was_negative: false,
            }],
        }
    }

    /// A column in which lower is more trustworthy, such as an error bar. One without a positive
    /// value is taken for a lower error bar, and counts by its sizes.
    pub fn uncertainty(values: impl Into<Vec<f64>>) -> Self {
        let mut column =
            QualityColumn { values: values.into(), is_uncertainty: true, was_negative: false };
        column.was_negative =
            column.count(|value| value < 0.0) > 0 && column.count(|value| value > 0.0) == 0;
        if column.was_negative {
            column.values.iter_mut().for_each(|value| *value = value.abs());
        }
        Self { columns: vec![column] }
    }

    /// Adds the columns of `other`. Several columns combine by their mean rank.
    pub fn and(mut self, other: Self) -> Self {
        self.columns.extend(other.columns);
        self
    }

    /// What the user should know about these columns, one sentence each.
    #[doc(hidden)]
    pub fn warnings(&self) -> Vec<String> {
        let uncertainties = || self.columns.iter().filter(|column| column.is_uncertainty);
        let missing: usize = self.columns.iter().map(|column| column.count(f64::is_nan)).sum();
        let negative: usize = uncertainties().map(|column| column.count(|value| value < 0.0)).sum();
        let values_are = |count| if count == 1 { "value is" } else { "values are" };
        let mut warnings = Vec::new();
        if missing > 0 {
            warnings.push(format!(
                "{missing} quality {} missing and given the middle rank",
                values_are(missing)
            ));
        }
        if negative > 0 {
            warnings.push(format!(
                "{negative} uncertainty {} negative and ranked as the most trustworthy; if the \
                 sign only gives a direction, use the absolute value",
                values_are(negative)
            ));
        }
        // Beside an upper error bar there is no doubt about what it is.
        if uncertainties().next().is_some() && uncertainties().all(|column| column.was_negative) {
            let warning = "the uncertainty is negative throughout, so it counts by its size, as a lower \
                error bar does; if it is a logarithm, undo that first";
            warnings.push(warning.into());
        }
        warnings
    }

    /// Each row's mid-rank among all rows, whatever its class.
    #[doc(hidden)]
    pub fn ranks(&self) -> Vec<f64> {
        self.mid_ranks(&Vec::from_iter(0..self.columns[0].values.len()))
    }

    pub(crate) fn select(&self, rows: &[usize]) -> Self {
        let select = |column: &QualityColumn| QualityColumn {
            values: rows.iter().map(|&row| column.values[row]).collect(),
            ..*column
        };
        Self { columns: self.columns.iter().map(select).collect() }
    }

    /// For each of `rows`, its mid-rank among them: in (0, 1), and higher if more trustworthy.
    pub(crate) fn mid_ranks(&self, rows: &[usize]) -> Vec<f64> {
        let mut total = vec![0.0; rows.len()];
        for column in &self.columns {
            total.iter_mut().zip(column.mid_ranks(rows)).for_each(|(sum, rank)| *sum += rank);
        }
        total.into_iter().map(|sum| sum / self.columns.len() as f64).collect()
    }
}

impl QualityColumn {
    fn count(&self, wanted: fn(f64) -> bool) -> usize {
        self.values.iter().filter(|&&value| wanted(value)).count()
    }

    fn mid_ranks(&self, rows: &[usize]) -> Vec<f64> {
        let sign = if self.is_uncertainty { -1.0 } else { 1.0 };
        let mut known: Vec<(f64, usize)> = (rows.iter().enumerate())
            .map(|(position, &row)| (sign * self.values[row], position))
            .filter(|(value, _)| !value.is_nan())
            .collect();
        known.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        let mut ranks = vec![0.5; rows.len()];
        let mut below = 0;
        for ties in known.chunk_by(|a, b| a.0 == b.0) {
            let rank = (below as f64 + ties.len() as f64 / 2.0) / known.len() as f64;
            ties.iter().for_each(|&(_, position)| ranks[position] = rank);
            below += ties.len();
        }
        ranks
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ties_share_a_rank_and_missing_values_take_the_middle() {
        let quality = Quality::new([7.0, f64::NAN, 1.0, 7.0, 3.0]);
        assert_eq!(quality.mid_ranks(&[0, 1, 2, 3, 4]), [0.75, 0.5, 0.125, 0.75, 0.375]);
    }

    #[test]
    fn a_negative_lower_error_bar_counts_by_its_size() {
        let both = Quality::uncertainty([1.0, 2.0]).and(Quality::uncertainty([-1.0, -2.0]));
        assert_eq!((both.ranks(), both.warnings()), (vec![0.75, 0.25], vec![]));
        assert_eq!(Quality::uncertainty([-3.0, -2.0]).warnings().len(), 1);
    }

    #[test]
    fn an_uncertainty_reverses_the_order_and_columns_average() {
        let uncertainty = Quality::uncertainty([1.0, 2.0]);
        assert_eq!(uncertainty.mid_ranks(&[0, 1]), [0.75, 0.25]);
        assert_eq!(uncertainty.and(Quality::new([1.0, 1.0])).mid_ranks(&[0, 1]), [0.625, 0.375]);
    }
}
