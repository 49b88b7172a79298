//! The HTML report of a comparison: one self-contained page without scripts.

use std::fmt::{self, Write};

use html_escape::encode_text;

use super::plot::{Row, render_plot};
use super::text::TextTable;
use super::{Comparison, Entry, Estimate};

/// The content security policy, which forbids loading any resource.
const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; img-src data:";

impl Comparison {
    /// Renders the report as a complete HTML document.
    pub fn to_html(&self) -> String {
        format!(
            "<!doctype html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n\
             <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n\
             <meta http-equiv=\"Content-Security-Policy\" content=\"{POLICY}\">\n\
             <link rel=\"icon\" href=\"data:,\">\n<title>Does quantum help to predict {}?</title>\n</head>\n\
             <body style=\"margin: 0\">\n{}</body>\n</html>\n",
            encode_text(&self.target),
            self.to_html_fragment()
        )
    }

    /// Renders the report as an element for a notebook or another page. Its styles are scoped to it.
    pub fn to_html_fragment(&self) -> String {
        let mut page = String::new();
        self.write(&mut page).expect("writing to a String cannot fail");
        page
    }

    fn write(&self, page: &mut String) -> fmt::Result {
        let (metric, settings) = (self.metric_name(), &self.settings);
        writeln!(page, "<article class=\"ketlearn\">\n<style>\n{}</style>", include_str!("report.css"))?;
        writeln!(page, "<h1>Does quantum help to predict “<bdi>{}</bdi>”?</h1>", encode_text(&self.target))?;
        writeln!(page, "<p class=\"aside\">{}</p>\n<div class=\"verdict\">", self.describe_task())?;
        self.verdict.iter().try_for_each(|sentence| writeln!(page, "<p>{}</p>", encode_text(sentence)))?;

        writeln!(page, "</div>\n<h2>Scores on held-out rows</h2>\n<div class=\"plots\">")?;
        let best = self
            .models
            .iter()
            .find(|entry| entry.difference.is_none())
            .map_or(0.0, |entry| entry.score.value);
        let caption = format!("Each model’s {metric}. The dashed line is the best classical model’s.");
        self.write_figure(page, &caption, best, |entry| Some(vec![entry.score]))?;
        let caption = format!(
            "Its difference from the best classical model ({}). A bar that crosses the line shows no measurable difference.",
            self.best_classical
        );
        self.write_figure(page, &caption, 0.0, |entry| Some(vec![entry.difference?]))?;
        writeln!(page, "</div>")?;
        write_table(page, &self.tabulate_scores())?;

        writeln!(
            page,
            "<h2>As on a device</h2>\n<p>The same fitted models predict again, with {} shots of each circuit, and \
             then with noise too: each CX depolarizes its qubits with probability {}, and each one-qubit gate with \
             a tenth of that. Training stays exact. Runs count the circuits of one fold’s fit, without tuning, and \
             of one prediction.</p>\n<div class=\"plots\">",
            settings.shots, settings.noise
        )?;
        let caption = format!("The {metric} when exact (●), with shots (■), and with shots and noise (◆).");
        self.write_figure(page, &caption, best, |entry| {
            Some(vec![entry.score, entry.score_with_shots?, entry.score_with_noise?])
        })?;
        writeln!(page, "</div>")?;
        write_table(page, &self.tabulate_device_results())?;

        if !self.notes.is_empty() {
            writeln!(page, "<h2>What was done to the table</h2>\n<ul>")?;
            self.notes.iter().try_for_each(|note| writeln!(page, "<li>{}</li>", encode_text(note)))?;
            writeln!(page, "</ul>")?;
        }
        writeln!(
            page,
            "<h2>Method</h2>\n<p>All models have the same {} folds. Within each fold’s training rows, every model \
             but the constant tries {} setting(s) by three-fold cross-validation, and is fitted with the best. Imputed values, \
             categories, scales and principal components are learned from those rows alone. Intervals are widened \
             because folds share training rows. They assume independent rows.</p>",
            settings.n_folds, settings.budget
        )?;
        write_table(page, &self.tabulate_choices())?;
        writeln!(
            page,
            "<p class=\"aside\">Made by ketlearn {} with seed {}. Every circuit was simulated on a classical \
             computer, so the times say nothing about a quantum speed-up.</p>\n</article>",
            env!("CARGO_PKG_VERSION"),
            settings.seed
        )
    }

    fn write_figure(
        &self,
        page: &mut String,
        caption: &str,
        reference: f64,
        estimates: impl Fn(&Entry) -> Option<Vec<Estimate>>,
    ) -> fmt::Result {
        let row = |entry: &Entry| {
            Some(Row { name: entry.full_name(), family: entry.family, estimates: estimates(entry)? })
        };
        let svg = render_plot(caption, &Vec::from_iter(self.models.iter().filter_map(row)), reference)?;
        writeln!(page, "<figure>{svg}<figcaption>{caption}</figcaption></figure>")
    }
}

fn write_table(page: &mut String, table: &TextTable) -> fmt::Result {
    write!(page, "<div class=\"scroll\"><table>\n<thead><tr>")?;
    table.headings.iter().try_for_each(|heading| write!(page, "<th scope=\"col\">{heading}</th>"))?;
    writeln!(page, "</tr></thead>")?;
    for rows in table.families() {
        let (span, heading) = (table.headings.len(), rows[0].0.heading());
        writeln!(page, "<tbody><tr><th scope=\"rowgroup\" colspan=\"{span}\">{heading}</th></tr>")?;
        for (_, cells) in rows {
            write!(page, "<tr><th scope=\"row\">{}</th>", cells[0])?;
            for cell in &cells[1..] {
                // On a narrow screen an interval goes below its value.
                write!(
                    page,
                    "<td>{}</td>",
                    encode_text(cell).replace('(', "<span>(").replace(')', ")</span>")
                )?;
            }
            writeln!(page, "</tr>")?;
        }
        writeln!(page, "</tbody>")?;
    }
    writeln!(page, "</table></div>")
}
