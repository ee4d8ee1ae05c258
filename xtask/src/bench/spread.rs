//! The middle and the extremes of a few figures.

use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Spread {
    pub median: f64,
    pub min: f64,
    pub max: f64,
}

impl Spread {
    /// Of one figure from each item. `None` if any item lacks it.
    pub fn of<T>(items: &[T], figure: impl Fn(&T) -> Option<f64>) -> Option<Self> {
        let mut values = items.iter().map(figure).collect::<Option<Vec<_>>>()?;
        values.sort_by(f64::total_cmp);
        let (min, max) = (*values.first()?, *values.last()?);
        let median = values[(values.len() - 1) / 2].midpoint(values[values.len() / 2]);
        Some(Self { median, min, max })
    }
}

pub fn median(spread: Option<Spread>, decimals: usize) -> String {
    spread.map_or("-".into(), |spread| format!("{:.decimals$}", spread.median))
}

pub fn with_range(spread: Option<Spread>, decimals: usize) -> String {
    spread.map_or("-".into(), |Spread { median, min, max }| {
        format!("{median:.decimals$} ({min:.decimals$}..{max:.decimals$})")
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_median_of_an_even_number_lies_between_the_middle_two() {
        let spread = |values: &[f64]| with_range(Spread::of(values, |&value| Some(value)), 1);
        assert_eq!(spread(&[9.0, 1.0, 2.0, 3.0]), "2.5 (1.0..9.0)");
        assert_eq!(spread(&[9.0, 1.0, 2.0]), "2.0 (1.0..9.0)");
    }

    #[test]
    fn a_figure_that_one_run_lacks_is_absent() {
        assert_eq!(Spread::of(&[Some(1.0), None], |&value| value), None);
    }
}
