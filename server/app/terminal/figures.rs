//! Numbers, times and tables as people read them.

use console::{Alignment, measure_text_width, pad_str, style};

use crate::output::inert;

pub fn duration(ms: f64) -> String {
    match ms {
        ..9.95 => format!("{ms:.1} ms"),
        ..999.5 => format!("{ms:.0} ms"),
        ..59_950.0 => format!("{:.1} s", ms / 1e3),
        _ => format!("{:.1} min", ms / 6e4),
    }
}

/// "1 turn", "2 turns".
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// In the local time zone.
pub fn date(ms: i64) -> String {
    let time = jiff::Timestamp::from_millisecond(ms).unwrap_or_default();
    time.to_zoned_datetime(jiff::tz::TimeZone::system()).strftime("%Y-%m-%d %H:%M").to_string()
}

/// A column whose cells all start with a number is aligned to the right.
pub fn table<const N: usize>(
    head: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> String {
    let rows: Vec<_> = rows
        .into_iter()
        .map(|row| row.map(|cell| inert(&cell).replace(['\n', '\t'], " ")))
        .collect();
    let columns: [_; N] = std::array::from_fn(|column| {
        let cells = rows.iter().map(|row| row[column].as_str());
        let is_number = cells
            .clone()
            .all(|cell| cell.split(' ').next().is_some_and(|word| word.parse::<f64>().is_ok()));
        let width = cells.chain([head[column]]).map(measure_text_width).max().unwrap_or_default();
        (width, if is_number { Alignment::Right } else { Alignment::Left })
    });
    let line = |cells: [&str; N]| {
        let padded =
            cells.iter().zip(columns).map(|(cell, (width, side))| pad_str(cell, width, side, None));
        padded.collect::<Vec<_>>().join("  ").trim_end().to_owned()
    };
    let body = rows.iter().map(|row| line(row.each_ref().map(String::as_str)) + "\n");
    format!("{}\n{}", style(line(head)).bold(), body.collect::<String>())
}
