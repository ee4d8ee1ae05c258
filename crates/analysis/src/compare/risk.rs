//! How the chance of a wrong verdict is shared among the times that the runs are looked at.

/// The chances that one look may take.
#[derive(Clone, Copy, Debug)]
pub struct Risk {
    /// Of a regression, in all rows together, where nothing grew by over half its threshold.
    pub false_alarm: f64,
    /// Of passing what grew by its threshold.
    pub miss: f64,
}

impl Risk {
    /// For runs that are looked at once. A pass is then a 95% interval below the threshold.
    pub const WHOLE: Self = Self { false_alarm: 0.01, miss: 0.025 };

    /// For one of several tests. A pass needs them all, so each may take the whole risk of a miss.
    pub(super) fn part(self, part: f64) -> Self {
        Self { false_alarm: self.false_alarm * part, ..self }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Look {
    /// On each side.
    pub runs: usize,
    pub risk: Risk,
}

/// When to look, with at most that many runs a side. Looking after every run would need smaller
/// risks at each, so the looks are 4, 6, 8, 12, 16, 24 and so on.
pub fn looks(most_runs: usize) -> Vec<Look> {
    let early = (1..).flat_map(|doublings| [2 << doublings, 3 << doublings]);
    let early: Vec<usize> = early.take_while(|&runs| runs < most_runs).collect();
    let Risk { false_alarm, miss } = Risk::WHOLE;
    let last = if early.is_empty() { false_alarm } else { false_alarm / 2.0 };
    let each = early.len() as f64;
    let risk = Risk { false_alarm: (false_alarm - last) / each, miss: miss / each };
    let last = Look { runs: most_runs, risk: Risk { false_alarm: last, miss } };
    early.into_iter().map(|runs| Look { runs, risk }).chain([last]).collect()
}
