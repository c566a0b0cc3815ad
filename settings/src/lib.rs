//! Every option of rankfold, declared once.
