// JSON whose long whole numbers keep every digit, so that an edit sends a 64-bit id back as it came.

const exact = (_, value, context) =>
  Number.isInteger(value) && !Number.isSafeInteger(value) && JSON.rawJSON ? JSON.rawJSON(context.source) : value;

export const parsed = (text) => JSON.parse(text, exact);
