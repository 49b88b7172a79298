//! Circuits as SVG.

use std::fmt::{self, Write};

use html_escape::encode_text;

use super::Label;
use crate::Circuit;

/// The distance between wires, the height of a box, and the spacing between columns.
const PITCH: usize = 36;
const BOX_HEIGHT: usize = 24;
const SPACING: usize = 10;

/// The width of a character at the font size.
const CHAR_WIDTH: usize = 8;

impl Circuit {
    /// Renders the diagram of [`draw`](Self::draw) as SVG, wrapped at about `width` characters.
    pub fn to_svg(&self, width: usize) -> String {
        let mut svg = String::new();
        self.write_svg(&mut svg, width).expect("writing to a String cannot fail");
        svg
    }

    fn write_svg(&self, svg: &mut String, width: usize) -> fmt::Result {
        let margin = CHAR_WIDTH * (self.qubits - 1).to_string().len() + 2 * SPACING;
        let page_height = PITCH * self.qubits + PITCH / 2;
        let (mut gates, mut page, mut left, mut right) =
            (String::new(), 0, margin + SPACING, margin + 2 * SPACING);
        for column in self.layout_columns() {
            let column_width = column.iter().flatten().map(|(_, mark)| box_width(mark)).max().unwrap_or(0);
            if left > margin + SPACING && left + column_width > width.saturating_mul(CHAR_WIDTH) {
                (page, left) = (page + 1, margin + SPACING);
            }
            let (x, y) =
                (left + column_width / 2, |qubit: usize| page * page_height + PITCH * qubit + PITCH / 2);
            for marks in &column {
                if let [(top, _), .., (bottom, _)] = marks[..] {
                    write!(gates, r#"<path d="M{x} {}V{}"/>"#, y(top), y(bottom))?;
                }
                let controlled = marks.iter().any(|(_, mark)| mark == "●" || mark == "○");
                marks
                    .iter()
                    .try_for_each(|(qubit, mark)| write_symbol(&mut gates, mark, controlled, x, y(*qubit)))?;
            }
            left += column_width + SPACING;
            right = right.max(left);
        }
        let height = (page + 1) * page_height - PITCH / 2;
        write!(
            svg,
            r##"<svg xmlns="http://www.w3.org/2000/svg" width="{right}" height="{height}" viewBox="0 0 {right} {height}" role="img" font-family="monospace" font-size="13" text-anchor="middle"><title>A circuit on {} qubits</title><rect width="100%" height="100%" fill="#fff"/><g stroke="#222">"##,
            self.qubits
        )?;
        for (page, qubit) in (0..=page).flat_map(|page| (0..self.qubits).map(move |qubit| (page, qubit))) {
            let y = page * page_height + PITCH * qubit + PITCH / 2;
            write!(svg, r#"<path d="M{margin} {y}H{right}"/>"#)?;
            write_label(svg, &qubit.to_string(), margin / 2, y)?;
        }
        write!(svg, "{gates}</g></svg>")
    }
}

fn box_width(mark: &Label) -> usize {
    BOX_HEIGHT.max(CHAR_WIDTH * mark.chars().count() + SPACING)
}

/// Draws what an instruction shows on one wire, around a center.
fn write_symbol(svg: &mut String, mark: &Label, controlled: bool, x: usize, y: usize) -> fmt::Result {
    match mark.as_str() {
        "●" => write!(svg, r##"<circle cx="{x}" cy="{y}" r="4" fill="#222"/>"##),
        "○" => write!(svg, r##"<circle cx="{x}" cy="{y}" r="4" fill="#fff"/>"##),
        "X" if controlled => {
            write!(
                svg,
                r##"<circle cx="{x}" cy="{y}" r="9" fill="#fff"/><path d="M{x} {y}m-9 0h18m-9-9v18"/>"##
            )
        }
        "SWAP" => write!(svg, r#"<path d="M{x} {y}m-6-6l12 12m0-12l-12 12"/>"#),
        text => {
            let width = box_width(mark);
            let (left, top) = (x - width / 2, y - BOX_HEIGHT / 2);
            write!(
                svg,
                r##"<rect x="{left}" y="{top}" width="{width}" height="{BOX_HEIGHT}" rx="3" fill="#e6f0fa"/>"##
            )?;
            write_label(svg, text, x, y)
        }
    }
}

fn write_label(svg: &mut String, text: &str, x: usize, y: usize) -> fmt::Result {
    // XML has no way to write most control characters.
    let text = text.replace(char::is_control, " ");
    write!(svg, r##"<text x="{x}" y="{}" stroke="none" fill="#222">{}</text>"##, y + 4, encode_text(&text))
}
