//! Matrices and scalings as tensors, for any kind of model.

use margrave::internal::{ColumnCode, Derived, Encoder, Scaler};
use margrave::{Matrix, Scaling, Values};

use super::Fault;
use super::container::{Reader, Writer};
use super::error_bars;
use super::header::MatrixForm;
use super::scales::{read_scales, read_warps, write_scales, write_warps};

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

pub(super) fn write_scaler(scaler: &Scaler, tensors: &mut Writer) {
    write_encoder(&scaler.encoder, tensors);
    if scaler.needs_doubles {
        tensors.put("scale.needs_doubles", [1_u32]);
    }
    write_scales(("scale", scaler.scaling()), scaler.columns(), tensors);
    scaler.warps.iter().for_each(|warps| write_warps(warps, tensors));
    scaler.errors.iter().for_each(|bars| error_bars::write(bars, scaler.scaling(), tensors));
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
    if codes.iter().any(|code| !code.derived.is_empty()) {
        let bits =
            |code: &ColumnCode| code.derived.iter().map(|&own| 1_u32 << own as u32).sum::<u32>();
        tensors.put("encode.derived", codes.iter().map(bits));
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
    let derived = match tensors.holds::<u32>("encode.derived") {
        true => tensors.get_exactly::<u32>("encode.derived", fills.len())?,
        false => vec![0; fills.len()],
    };
    if derived.iter().any(|bits| bits >> Derived::ALL.len() != 0) {
        return Err(Fault::Newer("it derives a feature of an unknown kind".into()));
    }
    let code = |((fill, size), bits): ((f64, u32), u32)| ColumnCode {
        fill,
        derived: Derived::ALL.into_iter().filter(|&own| bits >> own as u32 & 1 == 1).collect(),
        categories: (size != NUMERIC).then(|| all.by_ref().take(size as usize).collect()),
    };
    Ok(Encoder(fills.into_iter().zip(sizes).zip(derived).map(code).collect()))
}

pub(super) fn read_scaler(scaling: Scaling, tensors: &Reader) -> Result<Scaler, Fault> {
    let mut scaler = Scaler::new(scaling, read_scales(("scale", scaling), tensors)?)?;
    (scaler.encoder, scaler.errors) = (read_encoder(tensors)?, error_bars::read(scaling, tensors)?);
    scaler.warps = read_warps(tensors)?;
    scaler.needs_doubles = tensors.holds::<u32>("scale.needs_doubles");
    Ok(scaler)
}
