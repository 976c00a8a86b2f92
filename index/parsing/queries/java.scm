(method_declaration name: (_) @name) @function
(constructor_declaration name: (_) @name) @function
(class_declaration name: (_) @name) @class
(interface_declaration name: (_) @name) @class
(enum_declaration name: (_) @name) @class
(record_declaration name: (_) @name) @class
(annotation_type_declaration name: (_) @name) @class
(field_declaration (modifiers "static") declarator: (_ name: (_) @name)) @declaration

(import_declaration (scoped_identifier) @module (asterisk)? @member) @import
