//! One Parquet file, written a group of rows at a time.

use std::fs::File;
use std::sync::Arc;

use bytes::Bytes;
use parquet::basic::{Compression, Encoding, LogicalType, Repetition, Type as Physical};
use parquet::column::writer::{
    ColumnCloseResult, ColumnWriter, get_column_writer, get_typed_column_writer,
};
use parquet::data_type::{BoolType, ByteArray, ByteArrayType, DataType, DoubleType, Int64Type};
use parquet::errors::Result;
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::file::writer::{SerializedFileWriter, SerializedPageWriter, TrackedWrite};
use parquet::schema::types::Type;
use rayon::prelude::*;

/// DuckDB's own. It bounds our memory, and lets readers divide a file among their threads.
const ROWS_PER_GROUP: usize = 122_880;
/// A column's values are gathered this many at a time, so that they stay in the cache.
const ROWS_PER_BATCH: usize = 2048;

/// How to get a column's value from a row. `None` is null.
pub enum Cell<R> {
    Whole(fn(&R) -> Option<u64>),
    /// A whole number that is near that of the row before.
    Rising(fn(&R) -> Option<u64>),
    Real(fn(&R) -> Option<f64>),
    Flag(fn(&R) -> Option<bool>),
    Text(fn(&R) -> Option<ByteArray>),
}

pub type Column<R> = (&'static str, Cell<R>);

pub struct TableFile<R> {
    columns: Vec<Column<R>>,
    rows: Vec<R>,
    writer: SerializedFileWriter<File>,
}

impl<R: Sync> TableFile<R> {
    pub fn new(file: File, columns: Vec<Column<R>>) -> Result<Self> {
        let mut properties = WriterProperties::builder()
            // Spark cannot load Snappy on a machine that has musl beside glibc.
            .set_compression(Compression::ZSTD(Default::default()))
            .set_statistics_enabled(EnabledStatistics::None)
            .set_offset_index_disabled(true);
        let mut fields = Vec::new();
        for &(name, ref cell) in &columns {
            let (physical, logical) = match cell {
                Cell::Whole(_) | Cell::Rising(_) => (Physical::INT64, None),
                Cell::Real(_) => (Physical::DOUBLE, None),
                Cell::Flag(_) => (Physical::BOOLEAN, None),
                Cell::Text(_) => (Physical::BYTE_ARRAY, Some(LogicalType::String)),
            };
            if physical == Physical::INT64 {
                properties = properties
                    .set_column_dictionary_enabled(name.into(), false)
                    .set_column_encoding(name.into(), Encoding::DELTA_BINARY_PACKED);
            }
            // Readers skip groups by these.
            if let Cell::Rising(_) = cell {
                properties =
                    properties.set_column_statistics_enabled(name.into(), EnabledStatistics::Chunk);
            }
            let field = Type::primitive_type_builder(name, physical).with_logical_type(logical);
            fields.push(Arc::new(field.with_repetition(Repetition::OPTIONAL).build()?));
        }
        let schema = Type::group_type_builder("gputime").with_fields(fields).build()?;
        let writer = SerializedFileWriter::new(file, schema.into(), properties.build().into())?;
        Ok(Self { columns, rows: Vec::new(), writer })
    }

    pub fn push(&mut self, row: R) -> Result<()> {
        self.rows.push(row);
        if self.rows.len() == ROWS_PER_GROUP { self.write_group() } else { Ok(()) }
    }

    pub fn close(mut self) -> Result<()> {
        if !self.rows.is_empty() {
            self.write_group()?;
        }
        self.writer.close().map(drop)
    }

    /// Each column is encoded on a thread of its own.
    fn write_group(&mut self) -> Result<()> {
        let (schema, properties) = (self.writer.schema_descr(), self.writer.properties());
        let encode = |(index, (_, cell)): (usize, &Column<R>)| {
            let (mut bytes, rows) = (TrackedWrite::new(Vec::new()), &self.rows);
            let pages = Box::new(SerializedPageWriter::new(&mut bytes));
            let column = get_column_writer(schema.column(index), properties.clone(), pages);
            let closed = match cell {
                Cell::Whole(get) | Cell::Rising(get) => {
                    write::<Int64Type, R>(column, rows, |row| get(row)?.try_into().ok())
                }
                Cell::Real(get) => write::<DoubleType, R>(column, rows, get),
                Cell::Flag(get) => write::<BoolType, R>(column, rows, get),
                Cell::Text(get) => write::<ByteArrayType, R>(column, rows, get),
            }?;
            Ok((Bytes::from(bytes.into_inner()?), closed))
        };
        let columns: Vec<_> =
            self.columns.par_iter().enumerate().map(encode).collect::<Result<_>>()?;
        let mut group = self.writer.next_row_group()?;
        columns.into_iter().try_for_each(|(bytes, closed)| group.append_column(&bytes, closed))?;
        self.rows.clear();
        group.close().map(drop)
    }
}

fn write<T: DataType, R>(
    column: ColumnWriter,
    rows: &[R],
    get: impl Fn(&R) -> Option<T::T>,
) -> Result<ColumnCloseResult> {
    let mut column = get_typed_column_writer::<T>(column);
    let (mut values, mut present) = (Vec::new(), Vec::new());
    for batch in rows.chunks(ROWS_PER_BATCH) {
        for value in batch.iter().map(&get) {
            present.push(i16::from(value.is_some()));
            values.extend(value);
        }
        column.write_batch(&values, Some(&present), None)?;
        values.clear();
        present.clear();
    }
    column.close()
}
