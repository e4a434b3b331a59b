//! Sets aside the `[config]` and `[test]` sections of a file. `gbe-run` reads them.

use std::ops::Range;

use crate::module::EmbeddedLaunches;

/// The pieces of a file that are launch text.
#[derive(Default)]
pub struct LaunchText(Vec<Range<usize>>);

impl LaunchText {
    /// Takes the sections from `start` up to the next directive, and gives where they end.
    pub fn take_bare(&mut self, text: &str, start: usize) -> usize {
        let ends_sections = |line: &str| {
            let line = line.trim_start().as_bytes();
            matches!(line, [b'.', b'a'..=b'z', ..] | [b'/', b'*', b'!', ..])
        };
        let lines = text[start..].split_inclusive(['\n', '\r']);
        let length: usize = lines
            .take_while(|line| !ends_sections(line))
            .map(str::len)
            .sum();
        self.0.push(start..start + length);
        start + length
    }

    /// Takes the sections from `start` up to `*/`, and gives where that ends.
    pub fn take_block(&mut self, text: &str, start: usize) -> Option<usize> {
        let end = start + text[start..].find("*/")?;
        // piglit closes its block with `!*/`.
        self.0
            .push(start..start + text[start..end].trim_end_matches('!').len());
        Some(end + 2)
    }

    /// One text from the first piece to the last. Comments and whatever lies between the pieces
    /// become spaces, so that an offset into it is still an offset into the file.
    pub fn finish(self, text: &str) -> Option<EmbeddedLaunches> {
        let offset = self.0.first()?.start;
        let mut kept = String::new();
        for piece in self.0 {
            let gap = &text[offset + kept.len()..piece.start];
            blank(&mut kept, gap);
            for line in text[piece].split_inclusive(['\n', '\r']) {
                let (content, comment) = line.split_at(comment_start(line));
                kept.push_str(content);
                blank(&mut kept, comment);
            }
        }
        (!kept.trim().is_empty()).then_some(EmbeddedLaunches {
            text: kept,
            offset: offset as u32,
        })
    }
}

/// Where a `;` or `//` starts a word, or else where the line ends.
fn comment_start(line: &str) -> usize {
    let bytes = line.as_bytes();
    memchr::memchr2_iter(b';', b'/', bytes)
        .filter(|&at| at == 0 || bytes[at - 1].is_ascii_whitespace())
        .find(|&at| bytes[at] == b';' || bytes.get(at + 1) == Some(&b'/'))
        .unwrap_or(line.trim_end_matches(['\n', '\r']).len())
}

fn blank(kept: &mut String, text: &str) {
    let mut bytes = text.bytes().peekable();
    while let Some(byte) = bytes.next() {
        let ends_line = byte == b'\n' || (byte == b'\r' && bytes.peek() != Some(&b'\n'));
        kept.push(if ends_line { '\n' } else { ' ' });
    }
}
