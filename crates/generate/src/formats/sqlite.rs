//! SQLite databases: a table of one or more pages, with long rows, an index, a view and free pages.

use super::structured::Structured;
use super::writer::Writer;

pub struct Sqlite;

impl Structured for Sqlite {
    type Content = ();
    const NAME: &str = "sqlite";
    const ENDINGS: &[&str] = &[".db", ".sqlite", ".sqlite3"];
    const WORDS: &str = r"sqlite3? (?:database|file)s?|database files?";

    fn has_signature(data: &[u8]) -> bool {
        data.starts_with(SIGNATURE)
    }

    fn write((): &(), out: &mut Writer) {
        out.is_big_endian = true;
        let (page_size, encoding) =
            (out.pick(&[1024, 1024, 2048, 4096]), out.pick(&[UTF8, UTF8, UTF8, UTF16LE, UTF16BE]));
        let mut database = Database { page_size, encoding, pages: Vec::new() };
        let keys: Vec<i64> =
            (0..out.pick(&[1, 2, 3, 5, 12, 0])).map(|_| out.pick(&[1, 2, 0, -7, 300, 1 << 40, i64::MIN])).collect();
        let table = database.table(&keys, out);
        let mut schema =
            vec![("table", "t", "t", table, "CREATE TABLE t(id INTEGER PRIMARY KEY, a INT, name TEXT, x)")];
        if out.either() {
            schema.push(("index", "i", "t", database.index(&keys, out), "CREATE INDEX i ON t(a)"));
        }
        if out.sometimes() {
            schema.push((
                "table",
                "b c",
                "b c",
                database.table(&[1], out),
                "CREATE TABLE \"b c\"(id, a NOT NULL, b DEFAULT 'x', x)",
            ));
        }
        if out.sometimes() {
            schema.push(("view", "v", "v", 0, "CREATE VIEW v AS SELECT name FROM t"));
        }
        let free = if out.sometimes() { database.add(Vec::new()) } else { 0 };
        let cell = |(id, (kind, name, table, root, sql)): (usize, (&str, &str, &str, usize, &str))| {
            let [kind, name, table, sql] = [kind, name, table, sql].map(|text| database.text(text));
            database.row(id, &[kind, name, table, integer(root as i64), sql], out)
        };
        let cells: Vec<_> = (1..).zip(schema).map(cell).collect();
        out.magic(SIGNATURE);
        out.int(2, page_size);
        out.ints(1, &[1, 1, 0, 64, 32, 32]);
        out.ints(4, &[1, database.pages.len() + 1, free, usize::from(free > 0), 1, 4, 0, 0, encoding]);
        out.any(4, &[0, 0, 7]);
        out.ints(4, &[0, 0]);
        out.padded(20, []);
        out.ints(4, &[1, 3_040_001]);
        database.node(TABLE_LEAF, &cells, None, out);
        database.pages.iter().for_each(|page| out.padded(page_size, page));
    }
}

const SIGNATURE: &[u8] = b"SQLite format 3\0";
const UTF8: usize = 1;
const UTF16LE: usize = 2;
const UTF16BE: usize = 3;
const TABLE_INTERIOR: usize = 5;
const INDEX_LEAF: usize = 10;
const TABLE_LEAF: usize = 13;
/// So many rows always fit in the smallest page, if only the first is long.
const ROWS_PER_LEAF: usize = 4;

/// A value's serial type and its bytes.
type Column = (usize, Vec<u8>);

struct Database {
    page_size: usize,
    encoding: usize,
    /// All but the first.
    pages: Vec<Vec<u8>>,
}

fn varint(value: usize) -> Vec<u8> {
    let groups = (0..=value.max(1).ilog2() / 7).rev();
    groups.map(|group| (value >> (7 * group)) as u8 & 0x7f | u8::from(group > 0) << 7).collect()
}

fn integer(value: i64) -> Column {
    let fits = |(_, width): &(usize, usize)| matches!(value >> (8 * width - 1), 0 | -1);
    let (kind, width) = [(1, 1), (2, 2), (3, 3), (4, 4), (5, 6)].into_iter().find(fits).unwrap_or((6, 8));
    if matches!(value, 0 | 1) {
        (8 + value as usize, Vec::new())
    } else {
        (kind, value.to_be_bytes()[8 - width..].to_vec())
    }
}

fn record(columns: &[Column], out: &mut Writer) -> Vec<u8> {
    let kinds: Vec<u8> = columns.iter().flat_map(|(kind, _)| varint(*kind)).collect();
    out.part(|out| {
        out.int(1, kinds.len() + 1);
        out.magic(kinds);
        columns.iter().for_each(|(_, bytes)| out.raw(bytes));
    })
}

impl Database {
    /// Gives the page's number.
    fn add(&mut self, page: Vec<u8>) -> usize {
        self.pages.push(page);
        self.pages.len() + 1
    }

    fn text(&self, text: &str) -> Column {
        let bytes: Vec<u8> = match self.encoding {
            UTF16LE => text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            UTF16BE => text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
            _ => text.into(),
        };
        (13 + 2 * bytes.len(), bytes)
    }

    /// Gives the number of its root page. Each key is the second column of a row.
    fn table(&mut self, keys: &[i64], out: &mut Writer) -> usize {
        let mut cells = Vec::new();
        for (id, key) in (1..).zip(keys) {
            let name = self.text(out.pick(&["pear", "Apple", "", "it's", "a,\"b\"\n", "é日本"]));
            let any = match out.within(0..=4) {
                0 => (0, Vec::new()),
                1 => (7, out.pick(&[1.5, 0.1, -1e100_f64]).to_be_bytes().to_vec()),
                2 => (12 + 2 * 3, out.noise(3)),
                3 if id == 1 => (12 + 2 * self.page_size, vec![b'x'; self.page_size]),
                _ => self.text("12"),
            };
            cells.push(self.row(id, &[(0, Vec::new()), integer(*key), name, any], out));
        }
        if cells.len() <= ROWS_PER_LEAF {
            return self.add_node(TABLE_LEAF, &cells, None, out);
        }
        let mut leaves: Vec<_> =
            cells.chunks(ROWS_PER_LEAF).map(|cells| self.add_node(TABLE_LEAF, cells, None, out)).collect();
        let last = leaves.pop();
        let pointer =
            |(count, leaf): (usize, usize)| [out.part(|out| out.int(4, leaf)), varint(count * ROWS_PER_LEAF)].concat();
        let pointers: Vec<_> = (1..).zip(leaves).map(pointer).collect();
        self.add_node(TABLE_INTERIOR, &pointers, last, out)
    }

    fn index(&mut self, keys: &[i64], out: &mut Writer) -> usize {
        let mut entries: Vec<(i64, i64)> = keys.iter().copied().zip(1..).collect();
        entries.sort_unstable();
        let records = entries.iter().map(|(key, id)| record(&[integer(*key), integer(*id)], out));
        let cells: Vec<_> = records.map(|record| [varint(record.len()), record].concat()).collect();
        self.add_node(INDEX_LEAF, &cells, None, out)
    }

    /// The cell of a row. One that is a little longer than a page keeps the least part here, and overflows into one more.
    fn row(&mut self, id: usize, columns: &[Column], out: &mut Writer) -> Vec<u8> {
        let mut record = record(columns, out);
        let head = [record.len(), id].map(|value| varint(out.field(value, u32::MAX as usize))).concat();
        if record.len() > self.page_size {
            let rest = record.split_off((self.page_size - 12) * 32 / 255 - 23);
            let page = self.add([out.part(|out| out.int(4, 0)), rest].concat());
            record.extend(out.part(|out| out.int(4, page)));
        }
        [head, record].concat()
    }

    fn add_node(&mut self, kind: usize, cells: &[Vec<u8>], last_child: Option<usize>, out: &mut Writer) -> usize {
        let page = out.part(|out| self.node(kind, cells, last_child, out));
        self.add(page)
    }

    /// Fills the rest of a page with a node of a B-tree.
    fn node(&self, kind: usize, cells: &[Vec<u8>], last_child: Option<usize>, out: &mut Writer) {
        let content = cells.concat();
        let mut at = self.page_size - content.len();
        out.int(1, kind);
        out.ints(2, &[0, cells.len(), at]);
        out.int(1, 0);
        out.ints(4, last_child.as_slice());
        for cell in cells {
            out.int(2, at);
            at += cell.len();
        }
        out.bytes.resize(self.page_size - content.len(), 0);
        out.raw(content);
    }
}
