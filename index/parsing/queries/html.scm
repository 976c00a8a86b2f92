(element
  (start_tag (attribute (attribute_name) @_key (quoted_attribute_value (_) @name)))
  (#eq? @_key "id")) @declaration
(script_element (raw_text) @script)
(style_element (raw_text) @style)
