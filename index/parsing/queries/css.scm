(rule_set (selectors) @selectors (block) @body) @class
(keyframes_statement (keyframes_name) @name) @function
(declaration (property_name) @name (#match? @name "^--")) @declaration

(import_statement (string_value) @module) @import
