//! Points with intervals, one row for each model, as SVG.

use std::fmt::{self, Write};

use super::{Estimate, Family};

/// The plot's width, the margin for the names, and the height of a row. A phone shows it unscaled.
const WIDTH: f64 = 340.0;
const MARGIN: f64 = 152.0;
const ROW: f64 = 22.0;

/// The margin for the axis labels, below the rows and to their right.
const AXIS: f64 = 20.0;

/// The axis is clipped at this value, so that one very negative R² does not compress the others. An arrow marks it.
const AXIS_LIMIT: f64 = 1.0;

/// One model's line: its name, and one or more estimates that are drawn one below another.
pub(super) struct Row {
    pub name: String,
    pub family: Family,
    pub estimates: Vec<Estimate>,
}

/// Renders a plot with a dashed line at `reference`. `title` is for screen readers. No argument contains user text.
pub(super) fn render_plot(title: &str, rows: &[Row], reference: f64) -> Result<String, fmt::Error> {
    let ends = rows.iter().flat_map(|row| &row.estimates).flat_map(|e| [e.low, e.high]).chain([reference]);
    let (low, high) = ends.fold((AXIS_LIMIT, -AXIS_LIMIT), |(low, high), end| (low.min(end), high.max(end)));
    let (low, high) = (low.max(-AXIS_LIMIT), high.min(2.0 * AXIS_LIMIT));
    let steps = [0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.25, 0.5, 1.0];
    let ticks = |step: f64| ((low / step + 1e-9).floor() as i32, (high / step - 1e-9).ceil() as i32);
    let step = steps.into_iter().find(|&step| ticks(step).1 - ticks(step).0 <= 4).unwrap_or(1.0);
    let (first, last) = (ticks(step).0, ticks(step).1.max(ticks(step).0 + 1));
    let to_fraction = |value: f64| (value / step - f64::from(first)) / f64::from(last - first);
    let x = |value: f64| MARGIN + (WIDTH - MARGIN - AXIS) * to_fraction(value).clamp(0.0, 1.0);
    let pitch = ROW * rows.iter().map(|row| 0.5 + row.estimates.len() as f64 / 2.0).fold(1.0, f64::max);
    let bottom = pitch * rows.len() as f64;

    let mut svg = format!(r#"<svg viewBox="0 0 {WIDTH} {}" role="img" aria-label="{title}">"#, bottom + AXIS);
    for tick in (first..=last).map(|tick| (f64::from(tick) * step * 1e3).round() / 1e3) {
        let (x, y) = (x(tick), bottom + AXIS - 5.0);
        write!(
            svg,
            r#"<path class="grid" d="M{x:.1} 0V{bottom}"/><text x="{x:.1}" y="{y}" class="tick">{tick}</text>"#
        )?;
    }
    write!(svg, r#"<path class="reference" d="M{:.1} 0V{bottom}"/>"#, x(reference))?;
    for (Row { name, family, estimates }, index) in rows.iter().zip(0..) {
        let (middle, class) = (pitch * (f64::from(index) + 0.5), format!("{family:?}").to_lowercase());
        write!(
            svg,
            r#"<g class="{class}"><text x="{}" y="{}" class="name">{name}</text>"#,
            MARGIN - 9.0,
            middle + 4.0
        )?;
        for (estimate, rank) in estimates.iter().zip(0..) {
            let y = middle + ROW / 2.0 * (f64::from(rank) - (estimates.len() - 1) as f64 / 2.0);
            // A disc, a square and a diamond, which differ in print too.
            let marker = match rank {
                _ if to_fraction(estimate.value) < 0.0 => "m-5 0l8-4v8z",
                0 => "m-4 0a4 4 0 0 0 8 0a4 4 0 0 0-8 0",
                1 => "m-3.5-3.5h7v7h-7z",
                _ => "m-5 0l5-5l5 5l-5 5z",
            };
            let [low, value, high] = [estimate.low, estimate.value, estimate.high].map(x);
            write!(
                svg,
                r#"<path class="bar" d="M{low:.1} {y}H{high:.1}"/><path class="dot" d="M{value:.1} {y}{marker}"/>"#
            )?;
        }
        svg += "</g>";
    }
    Ok(svg + "</svg>")
}
