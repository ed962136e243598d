//! Debian's desktop apps from links, beside the same packages installed.

mod apps;
pub mod bytes;
pub mod launch;
mod session;
pub mod work;

use crate::Row;

/// The median of the rows' ratios, which is what has a target.
fn median_of(case: &str, rows: &[Row], target: Option<f64>) -> Row {
    let mut ratios: Vec<f64> = rows.iter().filter_map(Row::ratio).collect();
    ratios.sort_by(f64::total_cmp);
    let median = (ratios[(ratios.len() - 1) / 2] + ratios[ratios.len() / 2]) / 2.0;
    let case = format!("{case}: the median of {} apps", ratios.len());
    Row::new(&case, "%", median * 100.0).against("its peer", 100.0, target)
}
