//! Rows for a terminal, or for another program.

use std::{
    fmt::Display,
    io::{self, Write},
};

use anyhow::Result;
use clap::Args;
use serde::Serialize;
use serde_json::Value;

/// Each column's heading, and the field that it shows.
pub type Columns = &'static [(&'static str, &'static str)];

/// Unlike `println!`, it does not panic when its reader has gone.
pub fn say(line: impl Display) -> Result<()> {
    Ok(writeln!(io::stdout().lock(), "{line}")?)
}

/// On one line.
pub fn say_json(value: &impl Serialize) -> Result<()> {
    // Outside its strings, stored JSON may have any white space. Inside them, escapes are JSON's own.
    say(harmless(
        &serde_json::to_string(value)?.replace(['\n', '\r', '\t'], " "),
    ))
}

/// As after `| head`.
pub fn is_reader_gone(error: &anyhow::Error) -> bool {
    error
        .downcast_ref::<io::Error>()
        .is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
}

/// Strangers' text must not steer the terminal, start a line, or turn the rest of it around.
pub fn harmless(text: &str) -> String {
    let is_a_command = |letter: char| {
        letter.is_control() || matches!(letter, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    text.chars()
        .map(|letter| {
            if is_a_command(letter) {
                format!("\\u{:04x}", u32::from(letter))
            } else {
                letter.into()
            }
        })
        .collect()
}

#[derive(Args, Clone, Copy)]
pub struct Format {
    /// Print one JSON object a line, in place of a table
    #[arg(long, global = true)]
    pub json: bool,
}

impl Format {
    pub fn table(self, columns: &[(&'static str, &'static str)]) -> Table {
        Table {
            json: self.json,
            columns: columns.into(),
            widths: Vec::new(),
        }
    }
}

/// Rows are printed as they come, so a column is as wide as its widest cell so far.
pub struct Table {
    json: bool,
    columns: Vec<(&'static str, &'static str)>,
    widths: Vec<usize>,
}

impl Table {
    pub fn print(&mut self, rows: &[impl Serialize]) -> Result<()> {
        if self.json {
            return rows.iter().try_for_each(say_json);
        }
        let mut lines = Vec::new();
        if self.widths.is_empty() && !rows.is_empty() {
            self.widths = vec![0; self.columns.len()];
            lines.push(Vec::from_iter(
                self.columns.iter().map(|(heading, _)| heading.to_string()),
            ));
        }
        for row in rows {
            let row = serde_json::to_value(row)?;
            lines.push(
                self.columns
                    .iter()
                    .map(|(_, field)| cell(&row[field]))
                    .collect(),
            );
        }
        for line in &lines {
            for (width, cell) in self.widths.iter_mut().zip(line) {
                *width = cell.chars().count().max(*width);
            }
        }
        let padded = |line: &[String]| {
            String::from_iter(line.iter().zip(&self.widths).map(|(cell, width)| {
                format!("{cell}{}", " ".repeat(width + 2 - cell.chars().count()))
            }))
        };
        lines
            .iter()
            .try_for_each(|line| say(padded(line).trim_end()))
    }

    pub fn finish(self) {
        if !self.json && self.widths.is_empty() {
            eprintln!("There are none.");
        }
    }
}

fn cell(value: &Value) -> String {
    let text = match value {
        Value::Null => String::new(),
        Value::Bool(flag) => if *flag { "yes" } else { "no" }.into(),
        Value::String(text) => harmless(text),
        Value::Array(items) => Vec::from_iter(items.iter().map(cell)).join(","),
        other => harmless(&other.to_string()),
    };
    if text.is_empty() { "-".into() } else { text }
}
