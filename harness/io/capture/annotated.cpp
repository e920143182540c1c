#include "harness/io/capture/annotated.hpp"

#include "harness/io/capture/reader.hpp"

namespace mrc::capture {

Annotated read_annotated(const std::string& path) {
  std::uint64_t bytes_read = 0;
  ByteSource source = file_input(path, bytes_read).open();
  Annotations notes;
  const std::unique_ptr<Reader> reader = open_annotated(source, &notes);
  if (!reader) {
    throw Unreadable("it is no pcapng file");
  }
  Annotated file;
  for (Record record; reader->next(record);) {
    if (record.interface >= notes.interfaces.size()) {
      throw Unreadable("it has a frame of no interface");
    }
    using enum PcapngWriter::Direction;
    file.frames.push_back({record.time, record.interface,
                           (notes.flags & 3U) == raw(outbound) ? outbound : inbound,
                           Buffer(record.bytes.begin(), record.bytes.end()), record.length,
                           std::exchange(notes.frame_comment, {}), record.link});
  }
  file.comment = std::move(notes.comment);
  file.interfaces = std::move(notes.interfaces);
  return file;
}

std::string to_pcapng(const Annotated& file) {
  PcapngWriter writer(file.comment);
  std::vector<LinkType> links(file.interfaces.size(), LinkType::ethernet);
  for (const AnnotatedFrame& frame : file.frames) {
    links.at(frame.interface) = frame.link;
  }
  for (std::size_t i = 0; i < links.size(); ++i) {
    writer.add_interface(file.interfaces[i], links[i]);
  }
  for (const AnnotatedFrame& frame : file.frames) {
    writer.add(frame.time, PcapngWriter::Interface{frame.interface}, frame.direction, frame.bytes,
               frame.comment, frame.length);
  }
  return writer.take_bytes();
}

}  // namespace mrc::capture
