import js from '@eslint/js';

const globals = Object.fromEntries(Object.getOwnPropertyNames(globalThis).map((name) => [name, 'readonly']));

export default [
  js.configs.recommended,
  {
    languageOptions: { globals },
    rules: {
      'eqeqeq': 'error',
      'max-len': ['error', 120],
      'no-var': 'error',
      'prefer-const': 'error',
      'semi': 'error',
    },
  },
  { files: ['**/*.js'], languageOptions: { sourceType: 'commonjs' } },
];
