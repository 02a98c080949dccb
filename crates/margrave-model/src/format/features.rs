//! Matrices and scalings as tensors, for any kind of model.

use margrave::internal::{ColumnCode, ColumnScale, Encoder, Scaler};
use margrave::{Matrix, Scaling, Values};

use super::Fault;
use super::container::{Reader, Writer};
use super::header::MatrixForm;

/// Stands for the number of categories of a column that holds numbers.
const NUMERIC: u32 = u32::MAX;

pub(super) fn write_matrix(name: &str, matrix: &Matrix, tensors: &mut Writer) -> MatrixForm {
    let values_name = format!("{name}.values");
    match matrix.values() {
        Values::F32(values) => tensors.put(&values_name, values.iter().copied()),
        Values::F64(values) => tensors.put(&values_name, values.iter().copied()),
    }
    if let Some((row_starts, indices)) = matrix.sparsity() {
        tensors.put_sizes(&format!("{name}.row_starts"), row_starts);
        tensors.put(&format!("{name}.indices"), indices.iter().copied());
    }
    let sparse = matrix.sparsity().is_some();
    MatrixForm { rows: matrix.rows(), columns: matrix.columns(), sparse }
}

pub(super) fn read_matrix(
    name: &str,
    form: &MatrixForm,
    tensors: &Reader,
) -> Result<Matrix<'static>, Fault> {
    let values_name = format!("{name}.values");
    let values: Values = if tensors.holds::<f32>(&values_name) {
        tensors.get::<f32>(&values_name)?.into()
    } else {
        tensors.get::<f64>(&values_name)?.into()
    };
    if !form.sparse {
        return Ok(Matrix::dense(values, form.rows, form.columns)?);
    }
    let row_starts = tensors.get_sizes(&format!("{name}.row_starts"))?;
    let indices = tensors.get::<u32>(&format!("{name}.indices"))?;
    Ok(Matrix::sparse(row_starts, indices, values, form.columns)?)
}

/// Each kind of [`ColumnScale`] has tensors of its own, which list the columns that it covers.
pub(super) fn write_scaler(scaler: &Scaler, tensors: &mut Writer) {
    let (mut columns, mut centres, mut spreads) = (Vec::new(), Vec::new(), Vec::new());
    let mut piecewise = Vec::new();
    write_encoder(&scaler.encoder, tensors);
    for (column, scale) in scaler.columns() {
        match *scale {
            ColumnScale::Affine { centre, spread } => {
                columns.push(column);
                centres.push(centre);
                spreads.push(spread);
            }
            ColumnScale::Piecewise { ref knots, ref levels } => {
                piecewise.push((column, knots, levels))
            }
        }
    }
    tensors.put("scale.affine.columns", columns);
    tensors.put("scale.affine.centres", centres);
    tensors.put("scale.affine.spreads", spreads);
    if scaler.scaling() == Scaling::Quantile {
        let scales = || piecewise.iter();
        tensors.put("scale.piecewise.columns", scales().map(|scale| scale.0));
        tensors.put("scale.piecewise.sizes", scales().map(|scale| scale.1.len() as u32));
        tensors.put("scale.piecewise.knots", scales().flat_map(|scale| scale.1).copied());
        tensors.put("scale.piecewise.levels", scales().flat_map(|scale| scale.2).copied());
    }
}

fn write_encoder(Encoder(codes): &Encoder, tensors: &mut Writer) {
    if !codes.is_empty() {
        let categories = || codes.iter().map(|code| code.categories.as_ref());
        tensors.put("encode.fills", codes.iter().map(|code| code.fill));
        tensors.put(
            "encode.sizes",
            categories().map(|all| all.map_or(NUMERIC, |all| all.len() as u32)),
        );
        tensors.put("encode.categories", categories().flatten().flatten().copied());
    }
}

fn read_encoder(tensors: &Reader) -> Result<Encoder, Fault> {
    if !tensors.holds::<f64>("encode.fills") {
        return Ok(Encoder::default());
    }
    let fills = tensors.get::<f64>("encode.fills")?;
    let sizes = tensors.get_exactly::<u32>("encode.sizes", fills.len())?;
    let total = sizes
        .iter()
        .filter(|&&size| size != NUMERIC)
        .fold(0, |sum: usize, &size| sum.saturating_add(size as usize));
    let mut all = tensors.get_exactly("encode.categories", total)?.into_iter();
    let code = |(fill, size): (f64, u32)| ColumnCode {
        fill,
        categories: (size != NUMERIC).then(|| all.by_ref().take(size as usize).collect()),
    };
    Ok(Encoder(fills.into_iter().zip(sizes).map(code).collect()))
}

pub(super) fn read_scaler(scaling: Scaling, tensors: &Reader) -> Result<Scaler, Fault> {
    let mut scaler = read_scales(scaling, tensors)?;
    scaler.encoder = read_encoder(tensors)?;
    Ok(scaler)
}

fn read_scales(scaling: Scaling, tensors: &Reader) -> Result<Scaler, Fault> {
    if scaling == Scaling::Quantile {
        return Ok(Scaler::new(scaling, read_piecewise(tensors)?)?);
    }
    let columns = tensors.get::<u32>("scale.affine.columns")?;
    let centres = tensors.get_exactly("scale.affine.centres", columns.len())?;
    let spreads = tensors.get_exactly("scale.affine.spreads", columns.len())?;
    let scales = (centres.into_iter().zip(spreads))
        .map(|(centre, spread)| ColumnScale::Affine { centre, spread });
    Ok(Scaler::new(scaling, columns.into_iter().zip(scales).collect())?)
}

fn read_piecewise(tensors: &Reader) -> Result<Vec<(u32, ColumnScale)>, Fault> {
    let columns = tensors.get::<u32>("scale.piecewise.columns")?;
    let sizes = tensors.get_exactly::<u32>("scale.piecewise.sizes", columns.len())?;
    let total = sizes.iter().fold(0, |sum: usize, &size| sum.saturating_add(size as usize));
    let mut knots = tensors.get_exactly("scale.piecewise.knots", total)?.into_iter();
    let mut levels = tensors.get_exactly("scale.piecewise.levels", total)?.into_iter();
    let scales = sizes.into_iter().map(|size| ColumnScale::Piecewise {
        knots: knots.by_ref().take(size as usize).collect(),
        levels: levels.by_ref().take(size as usize).collect(),
    });
    Ok(columns.into_iter().zip(scales).collect())
}
